"""The gallery: enrolment, search, consent and corrections."""
