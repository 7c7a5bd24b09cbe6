"""What a request costs on Portico, beside the bare engine, an empty request and other servers."""
