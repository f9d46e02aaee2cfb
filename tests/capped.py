"""Running a call under a cap on memory and time, so that a broken limit fails only its test."""

import multiprocessing
import sys
import traceback

import psutil
import pytest


def capped(function, *arguments, megabytes=500, seconds=5):
    """Return what the call returns, or raise what it raises.

    It runs in a fork of this process, which may grow by `megabytes` and compute for `seconds`.
    Those are processor seconds, so a busy machine does not fail the test.
    """
    if sys.platform != "linux":
        pytest.skip("needs Linux's caps on a process")
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_call, args=(sender, function, arguments, megabytes, seconds))
    child.start()
    sender.close()
    try:
        assert receiver.poll(60 * seconds), "the call hangs"
        result, error = receiver.recv()
    except EOFError:
        pytest.fail(f"the call was stopped at {seconds} processor seconds or {megabytes} MB")
    finally:
        child.kill()
        child.join()
    if error:
        raise error
    return result


def _call(sender, function, arguments, megabytes, seconds):
    import resource

    memory = psutil.Process().memory_info().data + megabytes * 2**20
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    try:
        sender.send((function(*arguments), None))
    except BaseException as error:
        traceback.print_exc()
        sender.send((None, error))
