import os

from django.core.asgi import get_asgi_application

import whatran

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "library.settings")
application = whatran.SessionTracer(get_asgi_application())
