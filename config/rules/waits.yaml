# Waits that hold work up. docs/findings.md describes the fields.
id: lock-contention
type: off-cpu
title: threads spend {share} of their active time waiting for a lock
minShare: 20
cases:
  - function: ^(take_gil|PyEval_RestoreThread|PyGILState_Ensure|_PyEval_AcquireLock|_Py_HandlePending)\b
    remedy: this is the GIL, so use processes in place of threads for work on the CPU
  - function: ^(ObjectMonitor::enter|ObjectSynchronizer::enter|java\.util\.concurrent\.locks\.(ReentrantLock|ReentrantReadWriteLock\$\w+Lock|StampedLock)\.(lock|readLock|writeLock))
    remedy: hold it for less time, never across I/O, or use a concurrent collection
  - function: ^(ProcSleep|LWLockAcquire)$
    remedy: keep transactions short, and see pg_blocking_pids() for the backend that is in the way
  - function: ^_*(GI_+)?(pthread_(mutex_(timed|clock)?lock|rwlock_(rd|wr)lock)|lll_lock_wait)|^std::sys::.*Mutex::lock_contended
    remedy: hold it for less time, never across I/O, or split it
---
id: lock-contention
type: task-waits
title: tasks spend {share} of their active time waiting for a lock
minShare: 20
cases:
  - function: ^(internal/)?sync\.\(\*(RW)?Mutex\)\.(R?Lock|lockSlow)$
    remedy: hold it for less time, never across I/O, or split it
  - function: ^(\[monitor\]|java\.util\.concurrent\.locks\.(ReentrantLock|ReentrantReadWriteLock\$\w+Lock|StampedLock)\.(lock|readLock|writeLock))$
    remedy: hold it for less time, never across I/O, or use a concurrent collection
  - function: ^Lock\.acquire$
    file: asyncio/locks\.py$
    remedy: hold it across fewer awaits, or split it
---
id: disk-wait
type: off-cpu
title: threads spend {share} of their active time waiting for the disk
minShare: 20
cases:
  - function: ^(do_fsync|vfs_fsync_range|__(x64|arm64)_sys_f(data)?sync)$
    remedy: sync less often, by writing in batches, or use a faster volume
  - function: ^(io_schedule(_timeout)?|balance_dirty_pages|nfs_wait_\w+|rpc_wait_bit_killable)$
    remedy: read and write less, leave the container more memory for the page cache, or use a faster volume
