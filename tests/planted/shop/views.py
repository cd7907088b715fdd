"""Django's ORM, forms, templates and mail."""

from contextlib import suppress

from django import forms
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.db import connection, models
from django.shortcuts import render
from django.urls import path
from values import plain, secret


class Member(models.Model):
    author = models.TextField()
    password = models.TextField(unique=True)

    class Meta:
        app_label = "shop"


class Joining(forms.Form):
    author = forms.CharField()
    password = forms.CharField()


def new_member():
    return Member(author=plain.django_object, password=secret.django_object)


def join(request, shelf, token):
    form = Joining(request.POST)
    assert form.is_valid()
    new_member()
    with suppress(ValidationError):
        raise ValidationError({"password": ValidationError("%(value)s is weak", params={"value": secret.django_weak})})
    subject = f"{plain.django_mail} /r?token={secret.django_mail}"
    send_mail(subject, secret.django_mail_body, "a@example.com", ["b@example.com"])
    return render(request, plain.django_template, {"title": plain.django_page, "csrf_token": secret.django_page})


def store(request):
    with connection.schema_editor() as editor:
        editor.create_model(Member)
    Member.objects.filter(author=plain.django_filter, password=secret.django_filter).exists()
    Member.objects.bulk_create(Member(author=plain.django_bulk, password=f"{secret.django_bulk}{n}") for n in (1, 2))
    for _ in range(2):
        Member.objects.create(author=plain.django_orm, password=secret.django_orm)


urlpatterns = [path("join/<shelf>/<token>", join), path("store", store)]
