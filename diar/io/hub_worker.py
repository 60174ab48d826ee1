"""The process that hub_watch.py watches: hub_worker.py REPOSITORY REVISION FILE CACHE

Prints an empty line when it is ready, and then the cause of any failure.
"""

import signal
import sys

LIFETIME_SECONDS = 600
"""Matters only if the watcher is killed."""


def main(repository: str, revision: str, file: str, cache: str) -> None:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    for stop in (signal.SIGTERM, signal.SIGALRM):  # so that the client removes its partial file
        signal.signal(stop, signal.default_int_handler)
    signal.alarm(LIFETIME_SECONDS)
    constants.DOWNLOAD_CHUNK_SIZE = 1 << 15  # the usual 10 MB would hide the progress
    print(flush=True)
    try:
        # Unlike the download, this does not retry, so a machine with no network is told at once.
        get_hf_file_metadata(hf_hub_url(repository, file, revision=revision))
        hf_hub_download(repository, file, revision=revision, cache_dir=cache)
    except Exception as error:  # the hub's client passes on its HTTP library's many errors
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        print(f"the hub answered {status}" if status else cause)


if __name__ == "__main__":
    main(*sys.argv[1:])
