from django.urls import include, path

from library import views

books = [path("", views.catalogue), path("<int:number>/loan/", views.Loan.as_view())]
urlpatterns = [path("books/", include(books))]
