# Threads that have nothing to do fill an off-CPU profile. These presets drop their stacks, and leave
# the waits that hold work up.
name: go-expected-waits
description: Drop the waits of an idle Go runtime (parked threads, the network poller, sysmon, signals)
type: off-cpu
dropStack:
  - function=~runtime\.(findRunnable|findrunnable|stopm|stoplockedm|netpoll|sysmon|templateThread)(\.abi0)?
  - function=~runtime\.(bgsweep|bgscavenge|forcegchelper|runfinq|runFinalizers|ensureSigM\.func1)
  - function=os/signal.signal_recv
---
name: rust-expected-waits
description: Drop the waits of idle Tokio, Rayon and async-std workers
type: off-cpu
dropStack:
  - tokio::runtime::scheduler::.*::park
  - tokio::runtime::(io|time|signal|process|driver)::.*Driver>?::(park|turn)
  - tokio::runtime::park::CachedParkThread>?::park
  - rayon_core::sleep::Sleep>?::sleep
  - async_io::driver::main_loop
  - futures_executor::local_pool::run_executor
---
name: jvm-expected-waits
description: Drop the waits of idle JVM service threads, thread pools and selectors
type: off-cpu
dropStack:
  - ^(WorkerThread::run|GangWorker::loop|WatcherThread::(sleep|run)|CompileQueue::get|VMThread::wait_for_operation)
  - ^(G1\w+Thread::run_service|ServiceThread::service_thread_entry|NotificationThread::notification_thread_entry)
  - ^(MonitorDeflationThread::monitor_deflation_thread_entry|signal_thread_entry|AttachListener::dequeue|NMethodSweeper::sweeper_loop)
  - ^(JVM_WaitForReferencePendingList|jni_DestroyJavaVM|Threads::destroy_vm|ContinueInNewThread|CallJavaMainInNewThread)
  - (ThreadPoolExecutor\W+getTask|ForkJoinPool\W+awaitWork|ReferenceQueue\W+remove|TimerThread\W+mainLoop)
  - ^(GCTaskManager::get_task|VMThread::loop|ConcurrentG1RefineThread::run|ConcurrentMarkThread::run|[XZ]\w+::run_(service|thread))
  - (Reference\W+tryHandlePending|Reference\W+waitForReferencePendingList)
  - (EPollSelectorImpl\W+doSelect|EpollEventLoop\W+epollWait|Java_sun_nio_ch_EPoll_wait)
---
name: node-expected-waits
description: Drop the waits of the idle helper threads of Node.js, V8 and libuv
type: off-cpu
dropStack:
  - function=uv_cond_wait
  - ^node::(WorkerThreadsTaskRunner::DelayedTaskScheduler|inspector::.*StartIoThreadMain)
