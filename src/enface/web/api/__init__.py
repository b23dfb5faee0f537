"""The commands, under /api/, one module for each subject. They take uploads alone, never a path or an address."""

from enface.web.api import caller, enrolment, faces, heads, live, people, pose, previews, redaction

ROUTERS = [subject.router for subject in (faces, pose, redaction, live, heads, enrolment, people, previews, caller)]
