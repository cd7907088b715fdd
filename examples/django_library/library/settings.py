import os

SECRET_KEY = os.environ.get("SECRET_KEY", "only-for-this-example")
ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
ROOT_URLCONF = "library.urls"
MIDDLEWARE = ["django.middleware.common.CommonMiddleware"]
