# Holds the statically linked program and nothing else. docs/serve.md has the commands.
FROM scratch
COPY nodesmith /nodesmith
USER 65532:65532
ENTRYPOINT ["/nodesmith"]
