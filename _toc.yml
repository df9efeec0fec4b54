format: jb-book
root: book/intro
parts:
  - caption: The short path
    numbered: 1
    chapters:
      - file: book/primer
      - file: book/losses
      - file: book/dc-programming
      - file: book/hill-detouring
      - file: book/smoothing
      - file: book/filtering
      - file: book/when-the-ramp-wins
      - file: book/what-reproduces
      - file: book/todays-losses
  - caption: Labs
    chapters:
      - file: book/lab-dc
      - file: book/lab-detour
      - file: book/lab-newton
      - file: book/lab-loss
      - file: book/teaching
  - caption: "In depth: the theory"
    numbered: 1
    chapters:
      - file: book/fast-steps
      - file: book/how-global
      - file: book/calibration
      - file: book/error-bounds
  - caption: "In depth: the experiments"
    numbered: 1
    chapters:
      - file: book/ramp-results
      - file: book/smooth-results
      - file: book/map-in-detail
  - caption: In practice
    numbered: 1
    chapters:
      - file: book/which-method
      - file: book/try-your-own-method
      - file: book/speed
  - caption: The package's manual
    numbered: 1
    chapters:
      - file: book/your-own-data
      - file: book/checking-labels
      - file: book/saving-models
      - file: book/against-cleanlab
  - caption: "In depth: appendices"
    numbered: 1
    chapters:
      - file: book/reading-the-algorithms
      - file: book/reading-the-proofs
      - file: book/detective-work
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/api
      - file: book/data
      - file: book/reproducing
      - file: book/contributing
      - file: book/bibliography
