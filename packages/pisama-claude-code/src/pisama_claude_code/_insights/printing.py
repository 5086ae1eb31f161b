"""What `pisama-cc insights` prints."""

import json

from pisama.plugin.commands import Project, printable

SCHEMA_VERSION = 1


def print_json(projects: list[Project]) -> None:
    entries = [
        {
            "name": project.name,
            "folders": project.folders,
            "sessions": len(project.files),
            "stats": project.stats,
            "lessons": [vars(lesson) for lesson in project.lessons],
            **project.details,
        }
        for project in projects
    ]
    print(json.dumps({"schema_version": SCHEMA_VERSION, "projects": entries}))


def print_screen(projects: list[Project]) -> None:
    for project in projects:
        print(printable(f"{project.name}: {len(project.files)} sessions"))
        for lesson in project.lessons:
            print(printable(f"  {lesson.details['sessions']:3} {lesson.summary}"))
            print(printable(f"      {lesson.recommendation}"))
