// The leak checker cannot name a library that has been unloaded, so no suppression could match its leaks.
extern "C" [[gnu::visibility("default")]] auto dlclose(void* /*library*/) -> int { return 0; }
