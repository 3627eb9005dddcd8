"""A test that did not run proves nothing, so a skip is reported as a failure."""

import pytest

pytest.register_assert_rewrite("support", "tests.support")


def fail_if_skipped(report):
    if report.skipped:
        reason = getattr(report, "wasxfail", None) or report.longrepr
        vars(report).pop("wasxfail", None)
        report.outcome = "failed"
        report.longrepr = f"skips and expected failures are not allowed: {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())
