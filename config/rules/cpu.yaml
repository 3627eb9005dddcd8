# Where CPU time goes to waste. docs/findings.md describes the fields.
id: gc-pressure
type: cpu
title: "{share} of CPU time goes to garbage collection"
minShare: 20
cases:
  - function: ^runtime\.(gcBgMarkWorker|gcAssistAlloc|bgsweep|gcStart|deductSweepCredit)$
    remedy: allocate less, as by reusing buffers. If there is memory to spare, raise GOGC and set GOMEMLIMIT
  - function: ^(WorkerThread::run|GangWorker::loop|GCTaskThread::run|ConcurrentGCThread::run|VM_(G1|Gen|Serial|ParallelGC|ParallelCollect)\w*::doit)
    remedy: allocate less, or give the heap more room with -Xmx or -XX:MaxRAMPercentage
  - function: ^(gc_collect_(main|region|young|increment|full)|_PyGC_Collect|collect_with_callback)\b
    remedy: make fewer containers that live long, call gc.freeze() after start-up, or raise gc.set_threshold()
  - function: ^v8::internal::(Heap::CollectGarbage|ConcurrentMarking::Run|ScavengerCollector::JobTask::Run|Sweeper::\w+::Run|IncrementalMarking::Step)
    remedy: allocate less, or raise --max-semi-space-size and --max-old-space-size
---
id: exceptions
type: cpu
title: "{share} of CPU time goes to throwing exceptions"
minShare: 10
cases:
  - function: ^(__cxa_throw|__cxa_rethrow|_Unwind_Resume|_Unwind_RaiseException)$
    remedy: return an error value where failure is common
  - function: ^(java\.lang\.Throwable\.fillInStackTrace|JVM_FillInStackTrace|OptoRuntime::handle_exception_C)
    remedy: do not throw where failure is common, or make the exception without a stack trace
  - function: ^(runtime\.gopanic|panic)$
    remedy: return an error in place of panic and recover
  - function: ^v8::internal::(ErrorUtils::Construct|Isolate::(Throw|UnwindAndFindHandler))
    remedy: do not throw where failure is common, or lower Error.stackTraceLimit
  - function: ^(PyTraceBack_Here|_PyTraceBack_FromFrame|do_raise|_PyErr_SetObject)\b
    remedy: test first where failure is common
---
id: regex-compilation
type: cpu
title: "{share} of CPU time goes to compiling regular expressions"
minShare: 10
cases:
  - function: ^(regcomp|__regcomp|std::__detail::_Compiler<.*>::_Compiler|pcre2_compile_8|re2::RE2::Init)\b
    remedy: compile each pattern once, and keep it
  - function: ^regexp\.(compile|Compile|MustCompile)$
    remedy: compile each pattern once, in a variable of the package
  - function: ^java\.util\.regex\.Pattern\.(compile|<init>)$
    remedy: keep each Pattern in a static field. String.matches, replaceAll and split compile theirs at every call
  - function: ^compile$
    file: /(re/_compiler|sre_compile)\.py$
    remedy: keep what re.compile returns, as the module's own cache holds only 512 patterns
  - function: ^v8::internal::(RegExp::Compile|RegExpImpl::Compile|JSRegExp::Initialize)
    remedy: make each RegExp once, outside the function that uses it
---
id: logging
type: cpu
title: "{share} of CPU time goes to logging"
minShare: 20
cases:
  - function: ^(log\.\(\*Logger\)\.[oO]utput|log/slog\.\(\*Logger\)\.log|go\.uber\.org/zap/zapcore\.\(\*CheckedEntry\)\.Write|github\.com/sirupsen/logrus\.\(\*Entry\)\.log)
    remedy: log less on this path, by a higher level or by sampling, and buffer the output
  - function: ^(java\.util\.logging\.Logger\.log|ch\.qos\.logback\.classic\.Logger\.|org\.apache\.logging\.log4j\.)
    remedy: raise the logger's level, leave the caller's place out of the pattern, and use an asynchronous appender
  - function: (^|\.)_log$
    file: /logging/__init__\.py$
    remedy: raise the logger's level, and use a QueueHandler
  - function: .
    file: ^node:internal/console/|/node_modules/(winston|pino|bunyan)/
    remedy: log less on this path, and write through a buffered stream
---
id: serialisation
type: cpu
title: "{share} of CPU time goes to encoding and decoding data"
minShare: 30
cases:
  - function: ^(encoding/(json|xml|gob)|google\.golang\.org/protobuf/proto)\.
    remedy: send less, keep what does not change in its encoded form, or use a generated codec
  - function: ^(java\.io\.Object(In|Out)putStream\.(read|write)Object|com\.fasterxml\.jackson\.|com\.google\.gson\.)
    remedy: send less, keep what does not change in its encoded form, and reuse one mapper
  - function: .
    file: /(json/(__init__|encoder|decoder)|pickle|yaml/__init__)\.py$
    remedy: send less, keep what does not change in its encoded form, or use a codec that is written in C
  - function: ^v8::internal::(Builtin_Json(Parse|Stringify)|JsonStringif|JsonParser|FastJsonStringif)
    remedy: send less, and keep what does not change in its encoded form
---
id: compression
type: cpu
title: "{share} of CPU time goes to compression"
minShare: 30
cases:
  - function: ^((Cr_z_|zng_)?deflate|ZSTD_compress\w*|BrotliEncoderCompress\w*|BZ2_bzCompress)$
    remedy: choose a lower level or a faster codec, and compress what does not change only once
  - function: ^compress/flate\.(\(\*(compressor|Writer)\)\.|NewWriter)
    remedy: choose gzip.BestSpeed, reuse writers with Reset, and compress what does not change only once
  - function: ^java\.util\.zip\.Deflater\.deflate
    remedy: choose Deflater.BEST_SPEED, and compress what does not change only once
---
id: tls-handshakes
type: cpu
title: "{share} of CPU time goes to TLS handshakes"
minShare: 20
cases:
  - function: ^(SSL_do_handshake|SSL_connect|SSL_accept|ossl_statem_\w+|tls_(construct|process)_\w+|_ssl__SSLSocket_do_handshake\w*)$
    remedy: keep connections open and use them again, or resume sessions
  - function: ^crypto/tls\.\(\*Conn\)\.(handshakeContext|clientHandshake|serverHandshake)
    remedy: share one http.Client, read each body to its end, and raise MaxIdleConnsPerHost
---
id: spin-loop
type: cpu
title: "{share} of CPU time goes to spinning while there is nothing to do"
minShare: 25
cases:
  - function: ^(_*(GI_+)?sched_yield|pthread_spin_lock|__pthread_spin_lock)$
    remedy: block on a condition variable, a queue or an event
  - function: ^runtime\.(Gosched|gosched_m)$
    remedy: block on a channel, and take the default case out of the select
  - function: ^java\.lang\.Thread\.(yield0?|onSpinWait)$
    remedy: block on a BlockingQueue or a Condition
---
id: jit-warming
type: cpu
title: "{share} of CPU time goes to the JIT compiler, so the program is still warming up"
minShare: 25
cases:
  - function: ^CompileBroker::compiler_thread_loop
    remedy: profile again once it is warm, and give it more CPU while it starts. If it never ends, raise -XX:ReservedCodeCacheSize
  - function: ^v8::internal::(OptimizedCompilationJob::ExecuteJob|maglev::MaglevCompiler::Compile)
    remedy: profile again once it is warm. If it never ends, look for code that is made at run time, or for --trace-deopt's loops
