"""Summaries of the app's values, as small JSON data. Making one runs none of the app's code and no query."""

from tracer.values.calls import Parameters, name_of_result, summarise_arguments, summarise_result
from tracer.values.parameters import sql_parameters
from tracer.values.summaries import summarise, summarise_all

__all__ = [
    "Parameters",
    "name_of_result",
    "sql_parameters",
    "summarise",
    "summarise_all",
    "summarise_arguments",
    "summarise_result",
]
