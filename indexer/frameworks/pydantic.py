"""pydantic: schemas, settings, and their validators."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework(
    "pydantic",
    "pydantic_settings",
    finders=("model_validate", "model_validate_json", "model_construct", "parse_obj"),
    methods=("model_copy", "model_dump", "model_dump_json", "model_validate"),
)


@FRAMEWORK.on("class")
def subclass(here: Declaration) -> None:
    bases = here.bases("pydantic")
    if "BaseSettings" in bases:
        here.is_a("setting")
    elif bases & {"BaseModel", "RootModel", "GenericModel"}:
        here.is_a("schema")
    here.callbacks("model_post_init", "validator")


@FRAMEWORK.on("decorator", "field_validator", "model_validator", "validator", "root_validator")
@FRAMEWORK.on("decorator", "field_serializer", "model_serializer", "computed_field")
def validator(here: Declaration) -> None:
    here.as_validator()


@FRAMEWORK.on("call", "AfterValidator", "BeforeValidator", "PlainValidator", "WrapValidator", "PlainSerializer")
def annotated_validator(here: Declaration) -> None:
    here.edge("validator", here.units(here.argument(0, "func"))[:1])
