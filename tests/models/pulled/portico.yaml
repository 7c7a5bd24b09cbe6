batching:
  max_batch_size: 32
text:
  tokenizer: tokenizer/tokenizer.xml
  max_length: 8
  template: 2 $A 3
  pad_id: 0
  vocabulary_size: 480
  embedding:
    output: last_hidden_state
    pooling: mean
    normalize: true
