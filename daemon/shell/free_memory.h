#pragma once

namespace kedge {

// Gives the system back what is free, along with this thread's own store of it. The allocator would keep it all.
void return_free_memory();

}  // namespace kedge
