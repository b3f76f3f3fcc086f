ARG BASE=python:3.11-slim@sha256:90744cff8f32887f075c47d747a173ff333e9e98801667af93c357fa9f5e28ff
FROM ${BASE}

COPY entrypoint.py /app/entrypoint.py
RUN echo 'sandbox:x:10001:10001::/nonexistent:/usr/sbin/nologin' >>/etc/passwd \
    && echo 'sandbox:x:10001:' >>/etc/group \
    && chmod 0555 /app /app/entrypoint.py \
    && mkdir /work && chown 10001:10001 /work

ENV LANG=C.UTF-8
USER 10001:10001
WORKDIR /work
ENTRYPOINT ["python3", "/app/entrypoint.py"]
