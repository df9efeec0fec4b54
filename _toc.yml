format: jb-book
root: book/intro
parts:
  - caption: The ramp loss
    chapters:
      - file: book/losses
      - file: book/dc-programming
      - file: book/hill-detouring
      - file: book/how-global
      - file: book/calibration
      - file: book/error-bounds
  - caption: The smooth SVM
    chapters:
      - file: book/smoothing
      - file: book/filtering
  - caption: The papers' results
    chapters:
      - file: book/ramp-results
      - file: book/smooth-results
      - file: book/what-reproduces
  - caption: In practice
    chapters:
      - file: book/your-own-data
      - file: book/which-method
      - file: book/speed
  - caption: Reference
    chapters:
      - file: book/api
      - file: book/data
      - file: book/reproducing
      - file: book/bibliography
