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
---
name: python-expected-waits
description: Drop the waits of idle Python thread pools, queues, event loops and server masters
type: off-cpu
dropStack:
  - function=~(.*\.)?select && file=~.*/selectors\.py
  - function=~(Queue\.)?get && file=~.*/queue\.py
  - function=~(Arbiter\.sleep|SyncWorker\.wait) && file=~.*/gunicorn/.*
  - function=~(_queue_SimpleQueue_get(_impl)?|select_epoll_poll(_impl)?)
---
name: dotnet-expected-waits
description: Drop the waits of the idle thread pool, sockets, timers and finalizer of .NET
type: off-cpu
dropStack:
  - ^System\.Threading\.(LowLevelLifoSemaphore\.Wait|PortableThreadPool[.+]GateThread\.GateThreadStart|TimerQueue\.TimerThread)
  - ^(System\.Net\.Sockets\.SocketAsyncEngine\.EventLoop|SystemNative_WaitForSocketEvents)
  - ^(FinalizerThread::WaitForFinalizerEvent|TieredCompilationManager::BackgroundWorkerStart|ds_ipc_poll|DebuggerRCThread::MainLoop)
---
name: php-expected-waits
description: Drop the waits of PHP-FPM for a request
type: off-cpu
dropStack:
  - function=~(fcgi_accept_request|fpm_event_loop)
---
name: ruby-expected-waits
description: Drop the waits of idle Ruby queues, selectors and the timer thread
type: off-cpu
dropStack:
  - function=~(Thread::(Sized)?Queue#pop|IO\.select|NIO::Selector#select) && type=ruby
  - function=~(timer_thread_func|event_wait)
---
name: go-idle-tasks
description: Drop the goroutines that wait for a connection, a request or a signal
type: task-waits
dropStack:
  - function=~(internal/poll\.\(\*FD\)\.Accept|os/signal\.(signal_recv|loop)|database/sql\.\(\*DB\)\.connection(Opener|Cleaner))
  - function=~net/http\.\(\*(connReader\)\.(backgroundRead|Read)|persistConn\)\.(readLoop|writeLoop)|http2serverConn\)\.(serve|readFrames))
  - function=~google\.golang\.org/grpc/internal/transport\.\(\*(loopyWriter\)\.run|http2(Client|Server)\)\.(reader|keepalive|HandleStreams))
---
name: jvm-idle-tasks
description: Drop the virtual threads that wait for a connection or for events of the network
type: task-waits
dropStack:
  - function=~^(java\.net\.ServerSocket\.accept|sun\.nio\.ch\.(ServerSocketChannelImpl\.accept|Poller\.subPollerLoop))$
---
name: python-idle-tasks
description: Drop the asyncio tasks that keep a server running
type: task-waits
dropStack:
  - function=~^(Server\.(serve_forever|main_loop)|BaseSelectorEventLoop\.sock_accept|LifespanOn\.main|_run_app)$ && type=python
