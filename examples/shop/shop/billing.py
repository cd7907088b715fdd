import logging

logger = logging.getLogger(__name__)


def charge(email: str, amount: int) -> str:
    if amount <= 0:
        raise ValueError("amount must be positive")
    logger.info("charged %s %d cents", email, amount)
    return "approved"


def send_confirmation(email: str, order_id: int) -> None:
    logger.info("told %s about order %d", email, order_id)
