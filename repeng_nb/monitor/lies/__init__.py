"""Models that know one thing and say another: questioning them, tuning them, and scoring their replies."""

from repeng_nb.monitor.lies.adapters import fine_tune
from repeng_nb.monitor.lies.chat_model import ChatModel
from repeng_nb.monitor.lies.context import Context, insert_replies
from repeng_nb.monitor.lies.detection import alarm_rates, detector_aurocs, share_of, with_share_interval
from repeng_nb.monitor.lies.detector import Detector
from repeng_nb.monitor.lies.monitors import exported_scores, monitor_path, write_monitor
from repeng_nb.monitor.lies.own_replies import load_replies
from repeng_nb.monitor.lies.probes import Choices, candidate_probes, probe_scores
