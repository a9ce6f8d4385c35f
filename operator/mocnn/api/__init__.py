"""What users type and read: the resources and their statuses."""

GROUP = "mocnn.io"
VERSION = "v1alpha1"
