# goreleaser release --snapshot --clean    builds every archive into dist/
version: 2
project_name: triglot

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/triglot-proxy/triglot/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG.md, config.yaml, deploy/*, docs/*]

checksum:
  name_template: checksums.txt

changelog:
  disable: true # CHANGELOG.md is the record
