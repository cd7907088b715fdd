import smtplib


def send_label(parcel_id):
    return f"label {parcel_id}"


def warn_support(text):
    smtplib.SMTP("localhost").sendmail("depot@example.com", ["support@example.com"], text)
