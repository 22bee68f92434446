version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # A unary call and its streaming twin share their messages, so that callers can switch freely.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
