// Compiled as it is first needed, by the Janino that Spark brings. Janino knows no generic types.

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.FutureTask;
import javassist.util.proxy.MethodHandler;
import javassist.util.proxy.ProxyFactory;
import org.apache.spark.sql.hive.HiveExternalCatalog;
import org.apache.spark.sql.hive.client.HiveClient;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.util.ThreadUtils;
import org.sparkproject.guava.util.concurrent.Uninterruptibles;
import scala.runtime.AbstractFunction0;

/** Makes each call of the metastore's client on a thread that nobody interrupts. */
public class Sheltered implements MethodHandler {
    private final ExecutorService worker = ThreadUtils.newDaemonSingleThreadExecutor("metastore");
    private volatile Thread workersThread;
    private HiveClient client;

    public void cover(HiveExternalCatalog catalog) throws Exception {
        client = catalog.client();
        // Java's own proxies would wrap Spark's exceptions, which Scala does not declare.
        ProxyFactory factory = new ProxyFactory();
        factory.setInterfaces(new Class[] {HiveClient.class});
        Field field = HiveExternalCatalog.class.getDeclaredField("client");
        field.setAccessible(true);
        field.set(catalog, factory.create(new Class[0], new Object[0], this));
    }

    /** An interrupt takes effect once the call has ended. */
    public Object invoke(Object self, Method method, Method unused, Object[] arguments) throws Throwable {
        Call call = new Call(method, arguments);
        if (Thread.currentThread() == workersThread) {
            call.run();
        } else {
            worker.execute(call);
        }
        try {
            return Uninterruptibles.getUninterruptibly(call.task);
        } catch (ExecutionException error) {
            Throwable cause = error.getCause();
            throw cause instanceof InvocationTargetException ? cause.getCause() : cause;
        }
    }

    /** It takes along the caller's settings and class loader, which Spark keeps by thread. */
    class Call extends AbstractFunction0 implements Runnable, Callable {
        final FutureTask task = new FutureTask((Callable) this);
        private final SQLConf settings = SQLConf.get();
        private final ClassLoader loader = Thread.currentThread().getContextClassLoader();
        private final Method method;
        private final Object[] arguments;

        Call(Method method, Object[] arguments) {
            this.method = method;
            this.arguments = arguments;
        }

        public void run() {
            workersThread = Thread.currentThread();
            workersThread.setContextClassLoader(loader);
            SQLConf.withExistingConf(settings, this);
        }

        public Object apply() {
            task.run();
            return null;
        }

        public Object call() throws Exception {
            return method.invoke(client, arguments);
        }
    }
}
