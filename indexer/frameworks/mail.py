"""Libraries that send mail."""

from indexer.frameworks.framework import Framework

FRAMEWORK = Framework(
    mail=r"(smtplib|aiosmtplib|fastapi_mail|flask_mail|quart_mail|emails|sendgrid|resend|yagmail)\b.*\.send(mail|_message)?"
    r"|a?(io)?boto3\b.*\.send_(raw_|templated_)?email"
)
