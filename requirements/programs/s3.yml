# An S3 server, for the tests of remote repositories.
name: portico-s3
channels: [conda-forge]
dependencies:
  - seaweedfs=4.18
