# annopt uses every core itself, and must see the files together.
- id: annopt
  name: annopt check
  description: Report missed optimizations, stale fast paths and misused routines in the changed sources.
  entry: annopt check
  language: python
  files: &sources \.(c|cc|cp|cpp|cxx|c\+\+|C|CPP)$
  require_serial: true

- id: annopt-project
  name: annopt check, on the whole project
  description: Check every file of the compile database, since a change to a helper makes its callers stale.
  entry: annopt check
  language: python
  files: \.(c|cc|cp|cpp|cxx|c\+\+|C|CPP|h|hh|hpp|hxx|h\+\+|H|inc|inl|ipp|tcc)$|(^|/)\.annopt\.ya?ml$
  pass_filenames: false

- id: annopt-optimize
  name: annopt optimize
  description: Add and renew the fast paths of the changed sources.
  entry: annopt optimize --in-place
  language: python
  files: *sources
  require_serial: true
