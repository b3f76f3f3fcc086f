"""A tool's parameters are enforced as JSON Schema has it."""

import json
import random
import time

import jsonschema
import pytest
from support.mcp import Server

KEYS = ["a", "b", "ab"]
TYPES = ["string", "number", "integer", "boolean", "null", "array", "object"]
# The last thing that is checked, so that arguments which fit start no container either.
FITS = "must have at most 0 members"


def value(rng, depth=2):
    kind = rng.randrange(5 if depth else 3)
    if kind == 3:
        return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == 4:
        return {key: value(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}
    return rng.choice([[None, True, False], [0, 2, 2.0, -3, 2.5, 4], ["", "a", "ab", "☃𝄞", "ba\0"]][kind])


def schema(rng, depth=2):
    def sub():
        return schema(rng, depth - 1) if depth and rng.random() < 0.85 else rng.random() < 0.6

    def subs():
        return [sub() for _ in range(rng.randint(1, 3))]

    def names():
        return rng.sample(KEYS, rng.randint(1, 2))

    makers = {
        "type": lambda: rng.choice([rng.choice(TYPES), rng.sample(TYPES, 3)]),
        "const": lambda: rng.choice([2, "a", None, [2], {"a": 2}]),
        "enum": lambda: [2.0, "ab", [], {"a": 4, "b": "a"}], "multipleOf": lambda: rng.choice([2, 0.5]),
        "pattern": lambda: rng.choice(["^a", "b$", "^..$"]), "uniqueItems": lambda: True, "required": names,
        "properties": lambda: {key: sub() for key in names()}, "patternProperties": lambda: {"^a": sub()},
        "dependentRequired": lambda: {"a": names()}, "dependentSchemas": lambda: {"b": sub()}, "$ref": lambda: "#/$defs/a%20tree",
        **dict.fromkeys("minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems minProperties "
                        "maxProperties maxContains".split(), lambda: rng.randint(1, 3)),
        **dict.fromkeys("items contains additionalProperties propertyNames not if then else".split(), sub),
        **dict.fromkeys("allOf anyOf oneOf prefixItems".split(), subs),
    }
    return {key: makers[key]() for key in rng.sample(sorted(makers), rng.randint(1, 6))}


def with_parameters(project, parameters):
    project.manifest["tools"]["read_file"]["parameters"] = parameters
    return project.save()


def test_snug_agrees_with_another_validator(project):
    rng = random.Random(5)
    tree = {"type": ["array", "integer", "string"], "items": {"$ref": "#/$defs/a%20tree"}}
    whole = {"$defs": {"a tree": tree}, "properties": {f"s{n}": schema(rng) for n in range(500)}}
    other = jsonschema.Draft202012Validator(whole)
    trials = [{name: value(rng)} for name in whole["properties"] for _ in range(12)]
    with Server(with_parameters(project, {**whole, "maxProperties": 0}), "--pool", "0") as server:
        verdicts = [FITS in server.call("read_file", **args) for args in trials]
    assert [(args, whole["properties"][next(iter(args))]) for args, fits in zip(trials, verdicts)
            if fits != other.is_valid(args)] == []
    assert 0.3 < sum(verdicts) / len(verdicts) < 0.8


@pytest.mark.parametrize("rule, text, fits", [
    ({"type": "string"}, '1, "v": "a"', False), ({"const": "é/"}, '"\\u00e9\\/"', True), ({"multipleOf": 0.1}, "0.3", True),
    ({"maximum": 9007199254740992}, "9007199254740993", False), ({"pattern": "^a$"}, '"a\\n"', False),
    ({"uniqueItems": True}, "[1, true, 0, false]", True), ({"uniqueItems": True}, "[0, -0.0]", False),
    ({"items": [{"type": "string"}], "additionalItems": False}, '["a", 1]', False),
    ({"type": "string", "nullable": True}, "null", True),
    ({"dependencies": {"a": ["b"]}}, '{"a": 1}', False), ({"format": "email", "x-own": 1}, '"a"', True),
    ({"properties": {"a": True}, "additionalProperties": False}, '{"a\\u0000b": 1}', False),
])
def test_spellings_and_older_keywords(project, rule, text, fits):
    with_parameters(project, {"properties": {"v": rule}, "maxProperties": 0})
    error = json.loads(project.run("call", "read_file", '{"v": %s}' % text, status=2).stdout)["error"]
    assert (FITS in error) == fits and "invalid arguments" in error


@pytest.mark.parametrize("parameters, place", [
    ({"properties": {"a": {"type": "str"}}}, "properties.a.type: must be string,"),
    ({"required": True}, "required: must be a list"),
    ({"anyOf": [{}, {"pattern": "("}]}, "anyOf[1].pattern: missing closing"),
    ({"$ref": "https://example.org/a"}, "$ref: must be a place"),
    ({"unevaluatedProperties": False}, "unevaluatedProperties: snug cannot enforce"),
])
def test_a_schema_that_cannot_be_enforced_is_refused_and_the_project_still_opens(project, parameters, place):
    with_parameters(project, parameters).run("generate")
    for argv in (["serve"], ["record"], ["verify"], ["call", "read_file", "{}"]):
        done = project.run(*argv, status=2)
        assert f"tools.read_file.parameters.{place}" in done.stdout + done.stderr


def test_a_case_that_could_not_be_called_is_refused(project):
    assert "cases[0]: invalid arguments" in with_parameters(project, {"required": ["other"]}).run("record", status=2).stderr


@pytest.mark.parametrize("rule, given", [({"not": {"pattern": "(a+)+[bc]"}}, "a" * 100_000), ({"$ref": "#/properties/v"}, 1)],
                         ids=["pattern", "loop"])
def test_a_check_that_would_not_end_refuses(project, rule, given):
    began = time.monotonic()
    result = with_parameters(project, {"properties": {"v": rule}}).call("read_file", {"v": given}, status=2)
    assert "takes too long" in result["error"] and time.monotonic() - began < 20
