"""Pictures and pages from collsim's reports."""
