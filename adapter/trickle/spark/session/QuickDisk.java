// Compiled as Spark starts, by the Janino that Spark brings. Janino knows no generic types.

package org.apache.hadoop.fs;

import java.io.File;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.permission.FsPermission;

/** The local disk. Without its native library, Hadoop starts a `chmod` or a `readlink` for each file. */
public class QuickDisk extends LocalFileSystem {
    public QuickDisk() {
        super(new Raw());
    }

    /** It does not overwrite, like the class from Hive that Spark would use otherwise. */
    public boolean rename(Path from, Path to) throws IOException {
        return !isFile(to) && super.rename(from, to);
    }

    public static class Raw extends RawLocalFileSystem {
        /** A folder is left to `chmod`, which keeps its set-group bit. */
        public void setPermission(Path path, FsPermission permission) throws IOException {
            File file = pathToFile(path);
            if (permission.getStickyBit() || !file.isFile()) {
                super.setPermission(path, permission);
            } else {
                Files.setPosixFilePermissions(file.toPath(), PosixFilePermissions.fromString(permission.toString()));
            }
        }

        public FileStatus getFileLinkStatus(Path path) throws IOException {
            return Files.isSymbolicLink(pathToFile(path).toPath()) ? super.getFileLinkStatus(path) : getFileStatus(path);
        }
    }

    /** The same for Hadoop's other interface, through which Delta writes its log. */
    public static class Context extends ChecksumFs {
        public Context(URI uri, Configuration conf) throws IOException, URISyntaxException {
            super(new RawContext(conf));
        }
    }

    public static class RawContext extends DelegateToFileSystem {
        RawContext(Configuration conf) throws IOException, URISyntaxException {
            super(FsConstants.LOCAL_FS_URI, new Raw(), conf, "file", false);
        }

        public int getUriDefaultPort() {
            return -1;
        }

        public boolean isValidName(String name) {
            return true;
        }
    }

    /** Python can call an object of Janino's class loader, though none of its static methods. */
    public static class Setup {
        /** Puts a class where Hadoop will find it. */
        public void define(byte[] code) throws Exception {
            MethodHandles.privateLookupIn(FileSystem.class, MethodHandles.lookup()).defineClass(code);
        }

        /**
         * Spark sends Hadoop's settings along with each scan and write, several times, and gzips the name of the
         * file that each came from. Half of them are YARN's defaults.
         */
        public void lighten(Configuration conf) throws Exception {
            Object[] keys = conf.getPropsWithPrefix("yarn.").keySet().toArray();
            for (int at = 0; at < keys.length; at++) {
                String[] sources = conf.getPropertySources("yarn." + keys[at]);
                if (sources != null && sources[sources.length - 1].equals("yarn-default.xml")) {
                    conf.unset("yarn." + keys[at]);
                }
            }
            Field sources = Configuration.class.getDeclaredField("updatingResource");
            sources.setAccessible(true);
            ((Map) sources.get(conf)).clear();
        }
    }
}
