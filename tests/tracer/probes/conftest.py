from tests.servers import postgres_server, postgres_url, redis_cluster, redis_server, redis_url  # noqa: F401
