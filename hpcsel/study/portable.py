"""A study on its way to the workers."""

import json
from pathlib import Path

from hpcsel.study.manifest import PortableStudy
from hpcsel.study.spec import Study


def pinned(study: Study) -> tuple[Study, bytes]:
    """The study with its objects in memory named by their present revisions, and those, pickled."""
    if not study.in_memory:
        return study, b""
    from hpcsel.core.sending import snapshot

    renamed, objects = snapshot(study.in_memory)
    text = study.as_json()
    for old, new in renamed.items():
        text = text.replace(json.dumps(old), json.dumps(new.reference))
    # Models stay in this process, as they are.
    keys = json.loads(text) | {"evaluation": study.evaluation}
    return Study.from_keys(keys, study.base), objects


def restored(portable: PortableStudy) -> Study:
    """In a worker."""
    if portable.objects:
        from hpcsel.core.sending import receive

        _until_the_study_holds_them = receive(portable.objects)
    return Study.from_keys(json.loads(portable.json), Path(portable.base))
