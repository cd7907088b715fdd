UNLOCKING = 100
PER_MINUTE = 15


def fare(minutes, riders):
    if minutes > 600:
        return 5000
    return share(UNLOCKING + minutes * PER_MINUTE, riders)


def share(total, riders):
    return total // riders


def send_receipt(fare):
    return f"You paid {fare}"
