"""Makes an importer's session fit to store: with handlers for its requests, and without its secrets."""

import msgspec
from msgspec.structs import replace

from tracer.records import Session, Step
from tracer.redaction import Rules, Secrets, scrub
from tracer.sessions.encoding import encode
from whatran.importers.routes import Routes
from whatran.sessions import MAX_LABEL


def prepared(session: Session, rules: Rules, routes: Routes) -> Session:
    session = replace(
        session,
        title=rules.text(session.title)[:MAX_LABEL],
        steps=[_step(replace(s, session=session.id, project=session.project), rules, routes) for s in session.steps],
        sources={digest: rules.source(text) for digest, text in session.sources.items()},
        marks=[replace(mark, label=rules.text(mark.label)[:MAX_LABEL]) for mark in session.marks],
        pauses=[replace(pause, reason=rules.text(pause.reason)[:MAX_LABEL]) for pause in session.pauses],
    )
    # Nothing checks a record's types as it is made, and a wrong one would be stored and then read as damage.
    return msgspec.json.decode(encode(session), type=Session)


def _step(step: Step, rules: Rules, routes: Routes) -> Step:
    secrets = Secrets(rules)
    is_request = step.kind in ("http", "websocket") and step.path.startswith("/")
    if is_request and (match := routes.match(step.method, step.path)):
        step.route, step.handler = step.route or match.route, step.handler or match.handler
        step.path, _ = rules.url(step.path, "", match.parameters)
        for name, value in match.parameters.items():
            secrets.learn(name, value)
    return scrub(secrets, step)
