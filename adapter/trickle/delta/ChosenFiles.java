// Compiled as it is first needed, by the Janino that Spark brings. Janino knows no generic types.

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.SnapshotDescriptor;
import org.apache.spark.sql.delta.files.TahoeBatchFileIndex;
import scala.collection.immutable.Seq;

/**
 * Delta's index of some files, without its costliest step. To choose among partitions it runs a query over
 * the files, twice for each scan, and also where the table has no partitions.
 */
public class ChosenFiles extends TahoeBatchFileIndex {
    ChosenFiles(SparkSession spark, Seq files, DeltaLog log, SnapshotDescriptor snapshot) {
        super(spark, "batch", files, log, log.dataPath(), snapshot, false);
    }

    public Seq matchingFiles(Seq partitionFilters, Seq dataFilters) {
        boolean keepsAll = partitionFilters.isEmpty() || partitionSchema().isEmpty();
        return keepsAll ? addFiles() : super.matchingFiles(partitionFilters, dataFilters);
    }

    /** Python can call an object of this class loader, though none of its constructors. */
    public static class Maker {
        public ChosenFiles of(SparkSession spark, Seq files, DeltaLog log, SnapshotDescriptor snapshot) {
            return new ChosenFiles(spark, files, log, snapshot);
        }
    }
}
