"""The errors that reach users. Each message is one line that names the cause."""


class PastwalkError(Exception):
    """The job failed. What it fetched is kept, and the same call resumes it."""

    exit_status = 1


class BadInput(PastwalkError):
    """An option, file, account or credential cannot work as given."""

    exit_status = 2


class BudgetSpent(PastwalkError):
    """The job stopped at its own budget or at the service's spending cap."""

    exit_status = 3
