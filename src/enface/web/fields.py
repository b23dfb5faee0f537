"""Refusing fields that an endpoint would ignore. A mistyped `expires` must not enrol someone for ever."""

from typing import get_origin

from fastapi import Request

from enface.errors import BadArgumentError

FORM_TYPES = ("multipart/form-data", "application/x-www-form-urlencoded")


async def refuse_stray_fields(request: Request) -> None:
    """Raise for a field that is unknown or repeated, and for one in the address that belongs in the form."""
    endpoint = request.scope["route"].dependant
    form = (
        (await request.form()).multi_items() if request.headers.get("content-type", "").startswith(FORM_TYPES) else []
    )
    for given, known in ((form, endpoint.body_params), (request.query_params.multi_items(), endpoint.query_params)):
        lists = {field.alias: get_origin(field.field_info.annotation) is list for field in known}
        seen = set()
        for name, _ in given:
            if name not in lists:
                where = "form" if given is form else "address"
                raise BadArgumentError(
                    f"{name[:50]!r} is no field of this {where}; it takes {', '.join(lists) or 'none'}"
                )
            if name in seen and not lists[name]:
                raise BadArgumentError(f"the field {name} came more than once")
            seen.add(name)
