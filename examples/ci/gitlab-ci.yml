# Add to .gitlab-ci.yml, with gate.sh and your snug project at the top of the repository.
# Give it a pipeline schedule too, to catch upgrades of Docker and the kernel.
sandbox:
  tags: [shell] # a runner with Docker, jq and snug's package, set up like production
  script:
    - snug verify
    - ./gate.sh "$(jq -r .image.reference snug.lock)" > sandbox.xml
  artifacts:
    when: always
    reports:
      junit: sandbox.xml
