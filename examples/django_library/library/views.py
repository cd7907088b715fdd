from datetime import date

from django.http import HttpRequest, JsonResponse
from django.views import View

BOOKS = {1: "Walden", 2: "Middlemarch"}
LOAN_DAYS = 21


def due_date(lent: date) -> date:
    return lent.replace(day=lent.day + LOAN_DAYS)  # months end


async def catalogue(request: HttpRequest) -> JsonResponse:
    return JsonResponse(BOOKS)


class Loan(View):
    def post(self, request: HttpRequest, number: int) -> JsonResponse:
        due = due_date(date.fromisoformat(request.POST["from"]))
        return JsonResponse({"book": BOOKS[number], "due": due})
