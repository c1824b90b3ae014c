"""`lexsem serve`."""

import os

import uvicorn
from pydantic import ValidationError

from lexsem.app.service import create_app
from lexsem.app.settings import Settings
from lexsem.models.tasks import explain


def serve(**flags: object) -> None:
    # Worker processes build their own app, and find the flags where they find every other setting.
    os.environ.update({f"LEXSEM_{name.upper()}": str(value) for name, value in flags.items() if value is not None})
    try:
        settings = Settings()
    except ValidationError as error:
        raise explain(error, Settings) from None
    app = create_app(settings)  # a bad bundle or device is refused here, in one line
    uvicorn.run(
        app if settings.workers == 1 else "lexsem.app.service:create_app",
        factory=settings.workers > 1,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        access_log=False,  # query strings are users' text
    )
