inputs:
  pixels:
    image: unit  # Any size, grey or colour; light ink on black.
