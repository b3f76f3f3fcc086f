# The reference image. Run `make` first, and build with the repository as the context:
#   docker build -f image/Dockerfile -t snug-tools .
ARG BASE=python:3.11-slim@sha256:90744cff8f32887f075c47d747a173ff333e9e98801667af93c357fa9f5e28ff
FROM ${BASE}

COPY build/bin/entrypoint /app/entrypoint

# Nothing is left that could install a package from /work.
RUN find /usr -depth \( -path '*-packages/pip*' -o -path '*-packages/setuptools*' \
        -o -path '*-packages/wheel*' -o -path '*-packages/pkg_resources*' \
        -o -path '*-packages/_distutils_hack*' -o -name distutils-precedence.pth \
        -o -path '*/ensurepip*' -o -path '*/bin/pip' -o -path '*/bin/pip3*' -o -path '*/bin/wheel' \
        \) -delete \
    && rm -rf /root/.cache /var/cache/apt /var/lib/apt/lists \
    && echo 'sandbox:x:10001:10001::/nonexistent:/usr/sbin/nologin' >>/etc/passwd \
    && echo 'sandbox:x:10001:' >>/etc/group \
    && chmod 0555 /app /app/entrypoint \
    && mkdir /work && chown 10001:10001 /work

ENV LANG=C.UTF-8
USER 10001:10001
WORKDIR /work
ENTRYPOINT ["/app/entrypoint"]
