"""How to set up other servers, and the code that runs inside them."""
