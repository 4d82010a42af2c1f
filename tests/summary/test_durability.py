"""Threads, forks, exits and full disks."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fastrec import summary
from support.event_logs import event_files, file_events, logged, run_program, steps

# A limit on the size of files fails a write as a full disk does, also halfway through.
LIMIT_FILE_SIZE = """
        import resource
        def limit(size):
            hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
            resource.setrlimit(resource.RLIMIT_FSIZE, (size or hard, hard))
"""


def succeed(folder, program):
    result = run_program(folder, program)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_the_timer_flushes_with_no_further_call(tmp_path):
    with summary.create_file_writer(tmp_path, max_queue=1000, flush_millis=20) as writer:
        for step in range(2):
            writer.scalar("x", 1, step)
            deadline = time.monotonic() + 30
            while step not in steps(tmp_path):
                assert time.monotonic() < deadline
                time.sleep(0.01)


def test_flush_reaches_the_default_writer(tmp_path):
    with summary.create_file_writer(tmp_path).as_default():
        summary.scalar("x", 1, 5)
        assert steps(tmp_path) == []
        summary.flush()
        assert steps(tmp_path) == [5]


def test_threads_share_a_writer_but_not_their_defaults(tmp_path):
    def log(name):
        assert not summary.should_record_summaries()
        with writer.as_default(), summary.name_scope(name):
            for step in range(500):
                summary.scalar("x", step, step)

    writer = summary.create_file_writer(tmp_path, flush_millis=1)
    with writer, writer.as_default(), ThreadPoolExecutor(4) as pool:
        list(pool.map(log, "abcd"))
    events = logged(tmp_path)
    for name in "abcd":
        own = [event.step for event in events if event.summary.value[0].tag == f"{name}/x"]
        assert own == list(range(500))


@pytest.mark.linux
def test_a_dropped_writer_flushes_and_leaves_no_thread_or_file_open(tmp_path):
    succeed(
        tmp_path,
        """
        import time
        count = lambda: [len(os.listdir(f"/proc/self/{kind}")) for kind in ("task", "fd")]
        before = count()
        for step in range(20):
            summary.create_file_writer(".").scalar("x", 1, step)
        while count() != before:
            time.sleep(0.01)
        os._exit(0)
        """,
    )
    assert sorted(steps(tmp_path)) == list(range(20))


@pytest.mark.parametrize("ending", ["pass", "raise SystemExit(3)", "raise KeyError"])
def test_an_exit_flushes_the_rest_and_later_handlers_may_log(tmp_path, ending):
    run_program(
        tmp_path,
        f"""
        summary.create_file_writer(".").set_as_default()
        summary.scalar("x", 1, 0)
        {ending}
        """,
        first="import atexit; atexit.register(lambda: (summary.scalar('x', 1, 1), os._exit(0)))",
    )
    assert steps(tmp_path) == [0, 1]


def test_an_exit_flushes_a_writer_that_a_daemon_thread_holds(tmp_path):
    succeed(
        tmp_path,
        """
        import threading, time
        writer = summary.create_file_writer(".")
        threading.Thread(target=lambda held: time.sleep(100), args=[writer], daemon=True).start()
        writer.scalar("x", 1, 7)
        """,
    )
    assert steps(tmp_path) == [7]


def test_what_was_flushed_survives_a_kill(tmp_path):
    result = run_program(
        tmp_path,
        """
        writer = summary.create_file_writer(".")
        writer.scalar("x", 1, 0)
        writer.flush()
        writer.scalar("x", 1, 1)
        os.kill(os.getpid(), 9)
        """,
    )
    assert result.returncode in (9, -9)
    assert steps(tmp_path) == [0]


@pytest.mark.parametrize(
    "child", ["pass", "writer.flush()", "writer.close()", "del writer", "os._exit(0)"]
)
@pytest.mark.posix
def test_a_child_that_logs_nothing_writes_nothing(tmp_path, child):
    succeed(
        tmp_path,
        f"""
        writer = summary.create_file_writer(".")
        writer.scalar("x", 1, 0)
        if os.fork() == 0:
            {child}
            raise SystemExit
        assert os.wait()[1] == 0
        writer.scalar("x", 1, 1)
        """,
    )
    assert (steps(tmp_path), len(event_files(tmp_path))) == ([0, 1], 1)


@pytest.mark.posix
def test_children_forked_while_a_thread_logs_get_files_of_their_own(tmp_path):
    count = succeed(
        tmp_path,
        """
        import threading
        writer = summary.create_file_writer(".", max_queue=2, flush_millis=1)
        count, forking = 0, True
        def log():
            global count
            while forking and count < 5000:
                writer.scalar("parent", 1, count)
                count += 1
        thread = threading.Thread(target=log)
        thread.start()
        for number in range(20):
            if os.fork() == 0:
                os.chdir("/")
                writer.scalar("child", 1, number)
                os._exit(0)
        forking = False
        thread.join()
        assert all(os.wait()[1] == 0 for _ in range(20))
        print(count)
        """,
    )
    files = [[event.step for event in file_events(path)[1:]] for path in event_files(tmp_path)]
    assert sorted(files) == sorted([list(range(int(count))), *([number] for number in range(20))])


@pytest.mark.posix
def test_a_writer_made_in_a_multiprocessing_child_is_flushed(tmp_path):
    succeed(
        tmp_path,
        """
        import multiprocessing
        def work():
            summary.create_file_writer(".").set_as_default()
            summary.scalar("x", 1, 3)
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
        """,
    )
    assert steps(tmp_path) == [3]


@pytest.mark.posix
def test_a_full_disk_raises_and_the_log_goes_on_once_there_is_room(tmp_path):
    succeed(
        tmp_path,
        LIMIT_FILE_SIZE
        + """
        writer = summary.create_file_writer(".")
        limit(300)
        failed = []
        for step in range(14):
            try:
                writer.scalar("x", 1, step)
            except OSError as error:
                assert "tfevents" in error.filename
                failed.append(step)
        assert failed == [10, 11, 12, 13], failed
        limit(None)
        writer.scalar("x", 1, 14)
        """,
    )
    assert steps(tmp_path) == [*range(11), 14]


@pytest.mark.posix
def test_a_failure_of_the_timer_is_raised_by_the_next_call(tmp_path):
    succeed(
        tmp_path,
        LIMIT_FILE_SIZE
        + """
        import time
        writer = summary.create_file_writer(".", max_queue=10**9, flush_millis=5)
        limit(100)
        try:
            while writer.scalar("x", 1, 0):
                time.sleep(0.01)
        except OSError:
            os._exit(0)
        """,
    )


@pytest.mark.parametrize("ending", ["writer.close()", "del writer", "pass"])
@pytest.mark.posix
def test_a_failure_of_the_last_flush_is_reported(tmp_path, ending):
    result = run_program(
        tmp_path,
        LIMIT_FILE_SIZE
        + f"""
        writer = summary.create_file_writer(".")
        limit(100)
        writer.text("x", "long" * 100, 0)
        {ending}
        """,
    )
    assert "OSError" in result.stderr
    assert "tfevents" in result.stderr
