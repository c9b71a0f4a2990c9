// The metrics that every leaf gives, in the form of HTCondor's own definitions.

[ Name = "schedd_duty_cycle_ratio"; TargetType = "Scheduler"; Requirements = BatchSystem is undefined;
  Value = RecentDaemonCoreDutyCycle;
  Desc = "The share of recent time in which the schedd was busy." ]
[ Name = "schedd_running_jobs"; TargetType = "Scheduler"; Requirements = BatchSystem is undefined;
  Value = TotalRunningJobs;
  Desc = "Jobs of the schedd that run, in any pool." ]
[ Name = "schedd_running_jobs_limit"; TargetType = "Scheduler"; Requirements = BatchSystem is undefined;
  Value = MaxJobsRunning;
  Desc = "The most jobs that the schedd runs at one time." ]
[ Name = "schedd_idle_jobs"; TargetType = "Scheduler"; Requirements = BatchSystem is undefined;
  Value = TotalIdleJobs;
  Desc = "Idle jobs of the schedd." ]
[ Name = "schedd_held_jobs"; TargetType = "Scheduler"; Requirements = BatchSystem is undefined;
  Value = TotalHeldJobs;
  Desc = "Held jobs of the schedd." ]
[ Name = "schedd_active_transfers"; TargetType = "Scheduler"; Requirements = BatchSystem is undefined;
  Value = TransferQueueNumUploading + TransferQueueNumDownloading;
  Desc = "File transfers that are under way." ]
[ Name = "schedd_waiting_transfers"; TargetType = "Scheduler"; Requirements = BatchSystem is undefined;
  Value = TransferQueueNumWaitingToUpload + TransferQueueNumWaitingToDownload;
  Desc = "File transfers that wait in the transfer queue." ]
[ Name = "schedd_transfer_wait_seconds"; TargetType = "Scheduler"; Requirements = BatchSystem is undefined;
  Value = max({TransferQueueUploadWaitTime, TransferQueueDownloadWaitTime});
  Desc = "How long the oldest waiting transfer has waited." ]
[ Name = "schedd_start_timestamp_seconds"; TargetType = "Scheduler"; Requirements = BatchSystem is undefined;
  Value = DaemonStartTime;
  Desc = "When the schedd started." ]

[ Name = "negotiator_duty_cycle_ratio"; TargetType = "Negotiator";
  Value = RecentDaemonCoreDutyCycle;
  Desc = "The share of recent time in which the negotiator was busy." ]
[ Name = "negotiator_last_cycle_timestamp_seconds"; TargetType = "Negotiator";
  Value = LastNegotiationCycleEnd0;
  Desc = "When the last negotiation cycle ended." ]
[ Name = "negotiator_last_cycle_duration_seconds"; TargetType = "Negotiator";
  Value = LastNegotiationCycleDuration0;
  Desc = "How long the last negotiation cycle took." ]
[ Name = "negotiator_last_cycle_matches"; TargetType = "Negotiator";
  Value = LastNegotiationCycleMatches0;
  Desc = "Matches made in the last negotiation cycle." ]
[ Name = "negotiator_start_timestamp_seconds"; TargetType = "Negotiator";
  Value = DaemonStartTime;
  Desc = "When the negotiator started." ]

[ Name = "collector_duty_cycle_ratio"; TargetType = "Collector";
  Value = RecentDaemonCoreDutyCycle;
  Desc = "The share of recent time in which the collector was busy." ]
[ Name = "collector_updates"; TargetType = "Collector"; Counter = true;
  Value = UpdatesTotal;
  Desc = "Updates that the collector has received." ]
[ Name = "collector_lost_updates"; TargetType = "Collector"; Counter = true;
  Value = UpdatesLost;
  Desc = "Updates that the collector knows it has missed." ]
