# Reads the lines of text in a picture with PP-OCR. get_models.py puts the three files in place.
pipeline:
  inputs:
    picture: {type: BYTES, shape: [1]}
  steps:
    page: {builtin: decode_image, inputs: picture}
    small:
      builtin: resize
      inputs: page
      options: {preset: unit, max_side: 1280, multiple_of: 32, color: bgr,
                mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
    detect: {file: detector.onnx, inputs: small.image}
    find:
      builtin: find_regions
      inputs: {map: detect, frame: small.frame}
    lines:
      inputs: {image: page}
      each: {box: find.corners}
      steps:
        line: {builtin: crop, inputs: {image: image, box: box}}
        strip:
          builtin: resize
          inputs: line
          options: {preset: unit, height: 48, max_side: 3200, multiple_of: 16, color: bgr, mean: 0.5, std: 0.5}
        recognise: {file: recogniser.onnx, inputs: strip.image}
        read:
          builtin: ctc_decode
          inputs: recognise
          options: {labels: characters.txt, add_space: true}
      outputs: {text: read.text, scores: read.scores}
  outputs: {text: lines.text, scores: lines.scores, corners: find.corners}
