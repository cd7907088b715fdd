from django.core.asgi import get_asgi_application
from fastapi import FastAPI

import whatran
from shop import calls, databases, jobs, objects, web

app = FastAPI()
app.add_middleware(whatran.SessionTracer, redact=["member_number"])
for module in (web, objects, databases, calls, jobs):
    app.include_router(module.router)
app.mount("/django", get_asgi_application())
