"""The commands, under /api/, one module for each subject. They take uploads alone, never a path or an address."""

from enface.web.api import caller, enrolment, faces, heads, live, people, previews

ROUTERS = [subject.router for subject in (faces, live, heads, enrolment, people, previews, caller)]
